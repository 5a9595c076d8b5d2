"""The scores of a candidate, one file each. `registry` names them."""
