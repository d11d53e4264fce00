"""Files and directories: atomic writes, compression, manifests, object stores and tables."""
