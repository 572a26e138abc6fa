"""What is optimised: each criterion gives its value and its gradient at a W."""
