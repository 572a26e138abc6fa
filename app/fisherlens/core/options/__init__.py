"""What a user can ask for, declared once for every door. Nothing here may import numpy."""
