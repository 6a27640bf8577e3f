"""Plain, slow implementations of the rules that share no code with the product."""
