"""What the fuzzer needs: the situations that it counts, and scrambled setups to play on."""
