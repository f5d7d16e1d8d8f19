from latentree.cli import main

main()
