"""What each column is for: label, feature or neither; and where the gaps are."""
