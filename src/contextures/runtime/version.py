"""The version of the package. It is here so that any module can read it."""

VERSION = "0.1.0"
