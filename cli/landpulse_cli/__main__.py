from landpulse_cli.main import main

main(prog_name="landpulse")
