"""`python -m gedt_lab` is the `gedt-lab` command."""

from gedt_lab.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
