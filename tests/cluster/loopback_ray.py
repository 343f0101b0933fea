"""The `ray` command, for nodes that keep to loopback.

The setting that keeps them there also makes `ray start` decline to add a worker node, since no other machine
could join. These nodes are all on one machine, so the command alone is told otherwise.
"""

from types import SimpleNamespace

from ray.scripts import scripts

if __name__ == "__main__":
    scripts.ray_constants = SimpleNamespace(**vars(scripts.ray_constants) | {"ENABLE_RAY_CLUSTER": True})
    scripts.main()
