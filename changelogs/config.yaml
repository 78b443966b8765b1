---
title: berth.infra
changes_file: changelog.yaml
changes_format: combined
changelog_filename_template: ../CHANGELOG.rst
changelog_filename_version_depth: 0
output_formats: [md]
notesdir: fragments
keep_fragments: false
mention_ancestor: false
prelude_section_name: release_summary
prelude_section_title: Release Summary
