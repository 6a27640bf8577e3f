"""What a release promised, frozen. The code here uses public names only, so it runs on either."""
