"""Ray: the cluster, its resources, and Tune's trials on warm workers."""
