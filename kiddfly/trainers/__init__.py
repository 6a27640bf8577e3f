"""What `kiddfly train` runs. It needs the extra "train", and none of its names is public.

`ppo` and `alphazero` are the algorithms. Each has its `Settings` and a generator of `updates`.
"""
