from unzipper.cli import main

main()
