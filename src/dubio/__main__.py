"""`python -m dubio`, which is how torchrun starts it."""

from dubio.cli import main

if __name__ == "__main__":
    main()
