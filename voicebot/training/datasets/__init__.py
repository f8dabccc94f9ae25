"""Training data: readers, generators and augmentation."""
