tests:
  - name: reads the project
    calls:
      - { tool: list_allowed_directories, expect: allow }
      - { tool: read_text_file, args: { path: /srv/project/README.md, head: 20 }, expect: allow }
      - { tool: read_multiple_files, args: { paths: [/srv/project/a.ts, /srv/project/b.ts] }, expect: allow }
      - { tool: list_directory, args: { path: /srv/project }, expect: allow }
      - { tool: list_directory_with_sizes, args: { path: /srv/project, sortBy: size }, expect: allow }
      - { tool: directory_tree, args: { path: /srv/project, excludePatterns: [node_modules] }, expect: allow }
      - { tool: search_files, args: { path: /srv/project, pattern: "**/*.md" }, expect: allow }

  - name: reads nothing outside it, and no secret
    calls:
      - { tool: read_text_file, args: { path: /srv/project-old/a.ts }, expect: deny }
      - { tool: read_text_file, args: { path: /srv/project/../other/a.ts }, expect: deny, code: invalid_value }
      - { tool: read_text_file, args: { path: /srv/project/api/.env.local }, expect: deny }
      - { tool: get_file_info, args: { path: /srv/project/.git/config }, expect: deny }
      - tool: read_multiple_files
        args: { paths: [/srv/project/a.ts, /srv/project/tls.key] }
        expect: deny
        path: args.paths[1]

  - name: writes documents and reports only
    calls:
      - { tool: create_directory, args: { path: /srv/project/reports/2030 }, expect: allow }
      - { tool: write_file, args: { path: /srv/project/reports/q1.md, content: Draft }, expect: allow }
      - { tool: edit_file, args: { path: /srv/project/docs/a.md, edits: [{ oldText: a, newText: b }] }, expect: allow }
      - { tool: write_file, args: { path: /srv/project/package.json, content: "{}" }, expect: deny }
      - { tool: move_file, args: { source: /srv/project/.env, destination: /srv/project/docs/env }, expect: deny }

  - name: asks before a move once a file has been read
    calls:
      - { tool: move_file, args: { source: /srv/project/docs/a, destination: /srv/project/docs/b }, expect: allow }
      - { tool: read_text_file, args: { path: /srv/project/docs/b }, expect: allow }
      - {
          tool: move_file,
          args: { source: /srv/project/docs/c.md, destination: /srv/project/docs/d.md },
          expect: hold,
          code: after_untrusted,
        }
