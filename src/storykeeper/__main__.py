from storykeeper.cli import main

main()
