"""The error of the camera's path against ground truth, by evo, and the CPU time of SLAM alone.

    python benchmarks/trajectory.py RECORDING GROUNDTRUTH.txt

The truth is in TUM format. The error is the RMSE of positions after a rigid fit (ATE).
"""

import time

import click
import numpy as np
from evo.core import metrics, sync, trajectory
from evo.tools.file_interface import read_tum_trajectory_file
from mealscope.slam.system import Slam, warm_up
from mealscope.stream.recording import open_recording

MAX_GAP_S = 0.25  # a longer time between two poses counts as not tracked


def error_mm(stamps_s, poses, truth_path):
    found = trajectory.PoseTrajectory3D(poses_se3=list(poses), timestamps=stamps_s)
    truth = read_tum_trajectory_file(truth_path)
    truth, found = sync.associate_trajectories(truth, found, max_diff=0.02)
    if np.ptp(truth.positions_xyz, axis=0).max() < 0.05:  # a stand: no turn can be fitted
        found.align_origin(truth)
    else:
        found.align(truth)
    ape = metrics.APE(metrics.PoseRelation.translation_part)
    ape.process_data((truth, found))
    return 1000 * ape.get_statistic(metrics.StatisticsType.rmse)


@click.command(help=__doc__)
@click.argument("recording", type=click.Path(exists=True))
@click.argument("groundtruth", type=click.Path(exists=True, dir_okay=False))
def main(recording, groundtruth):
    warm_up()
    slam, costs_ms, duration_s = Slam(), [], 0.0
    for frame in open_recording(recording):
        start_s = time.thread_time()
        slam.locate(frame)
        costs_ms.append(1000 * (time.thread_time() - start_s))
        duration_s = frame.time_s
    slam.close()
    stamps_s, poses = slam.trajectory()
    if len(stamps_s) < 3:
        raise click.ClickException("Fewer than three frames were tracked.")
    gaps_s = np.diff(stamps_s)
    print(f"path error   {error_mm(stamps_s, poses, groundtruth):.1f} mm")
    print(f"tracked      {gaps_s[gaps_s < MAX_GAP_S].sum() / duration_s:.1%} of the time")
    print(f"map          {len(slam.keyframes)} keyframes, {len(slam.loops)} loops")
    print(
        f"CPU a frame  {np.mean(costs_ms):.1f} ms, 99% under {np.quantile(costs_ms, 0.99):.0f} ms"
    )


if __name__ == "__main__":
    main()
