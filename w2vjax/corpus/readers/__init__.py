"""Read each kind of input as a `Source` of documents."""
