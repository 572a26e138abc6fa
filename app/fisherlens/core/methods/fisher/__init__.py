"""`lda` and `gradient-lda`: Fisher's discriminant."""
