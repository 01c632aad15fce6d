from downlook.cli import main

main()
