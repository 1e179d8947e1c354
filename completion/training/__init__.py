"""Makes the completion network's weights from simulated food."""
