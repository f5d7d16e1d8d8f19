"""The command that opens the workbench."""

from pathlib import Path

from latentree.cli.console import Console
from latentree.cli.flags import NO_BROWSER, PORT, Flag
from latentree.cli.invocation import Arguments, command


@command(
    Flag(
        "[DATA]",
        Path,
        "A table, a project's folder, or a folder to keep new projects in. A table's project is "
        "made beside it. [default: latentree-projects in your home folder]",
    ),
    PORT,
    NO_BROWSER,
)
def open(args: Arguments, console: Console) -> None:
    """Do the whole job in the browser: from a file to a model and its report."""
    from latentree.web.listening import listen
    from latentree.workflows.workbench.jobs import Jobs

    def announce(address: str) -> None:
        console.say(
            "The workbench is at this address, which is for you alone. Ctrl-C ends it, and loses "
            "nothing."
        )
        print(address, flush=True)

    with listen(args.port) as listener:
        jobs = Jobs()  # first, so that its child starts up beside these imports
        from latentree.web.serving import serve
        from latentree.web.workbench.site import Workbench
        from latentree.workflows.workbench.home import open_home

        home, project = open_home(args.data)
        fragment = f"#project={project}" if project else ""
        serve(Workbench(home, jobs).app(), listener, announce, not args.no_browser, fragment)
