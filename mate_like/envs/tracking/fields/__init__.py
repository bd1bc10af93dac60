"""The optional fields of a frame, such as the state and soft coverage."""
