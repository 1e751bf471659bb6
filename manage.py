#!/usr/bin/env python
from botplatform.cli import main

if __name__ == "__main__":
    main()
