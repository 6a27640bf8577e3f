"""The compiled core. It is private: what a game needs of it is in `kiddfly.authoring`."""
