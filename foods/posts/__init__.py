"""What is eaten where, and with what, from a collection of posts. After Rich et al. (2016)."""
