"""One algorithm in each file. Copy one, change it, and give its class to `mate.train`."""
