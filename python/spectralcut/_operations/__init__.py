"""One module per operation. `registry` lists them, and `base` defines their interface."""
