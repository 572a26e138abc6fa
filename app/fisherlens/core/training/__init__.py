"""The labelled rows reduced to class statistics, and what a method makes of them."""
