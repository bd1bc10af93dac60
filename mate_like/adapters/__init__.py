"""Our batches, as other libraries expect them."""
