from kiddfly.cli import main

main()
