from fisherlens.cli import main

main()
