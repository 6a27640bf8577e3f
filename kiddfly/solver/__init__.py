"""Perfect play in any game that is small enough. `kiddfly.exact` has the public names."""
