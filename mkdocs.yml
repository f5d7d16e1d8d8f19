site_name: latentree
site_dir: build/site
use_directory_urls: false  # so that the site opens from a folder, with no server
strict: true
exclude_docs: "*.py"
validation:
  omitted_files: warn
  anchors: warn
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
markdown_extensions: [pymdownx.superfences]
nav:
  - index.md
  - Start: [tutorial.md, command-line.md, workbench.md, switching.md]
  - Discover: [tables.md, codebook.md, designs.md, discovery.md, own-models.md, analysis.md, office.md, three-step.md, predictors.md, queries.md, forests.md, short-forms.md, topics.md, scale.md]
  - Steer: [interviews.md, page.md, structures.md, features.md, own-structure.md]
  - Background: [methods.md, statistics.md, steering-methods.md, files.md, benchmarks.md]
  - Reference: [reference/commands.md, reference/python.md]
