"""`mealscope cameras`."""

import click


@click.command()
def cameras() -> None:
    """List the RealSense cameras that are plugged in."""
    from ....stream.realsense.devices import list_devices

    rows = [(d.model, d.serial, d.usb, d.firmware) for d in list_devices()]
    for model, serial, usb, firmware in [("model", "serial", "USB", "firmware"), *rows]:
        click.echo(f"{model:28} {serial:16} {usb:8} {firmware}")
