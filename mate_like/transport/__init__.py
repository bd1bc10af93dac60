"""Child processes, framed streams and images, for simulators in other processes."""
