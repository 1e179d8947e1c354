"""Makes the weights of the head that tells food from dish and from all else."""
