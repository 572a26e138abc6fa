"""What the API and the workers share: records, store, queue and progress."""
