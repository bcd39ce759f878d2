"""`python -m denshare.cli`, for starting a service under the very interpreter that is running."""

from denshare.cli import main

if __name__ == "__main__":
    main()
