# yaml-language-server: $schema=../../policy.schema.json
# The MCP filesystem server (@modelcontextprotocol/server-filesystem). The agent reads /srv/project, writes in two
# of its folders, and never opens a secret. Change the folders to your own.
version: 1

rules:
  readable:
    under: [/srv/project]
    except: ["**/.env", "**/.env.*", "**/.git", "**/.ssh", "**/*.pem", "**/*.key"]
  writable:
    under: [/srv/project/docs, /srv/project/reports]
    except: ["**/.env", "**/.env.*", "**/.git", "**/.ssh", "**/*.pem", "**/*.key"]
  lines: { type: integer, min: 0, optional: true }
  globs: { items: { type: text }, optional: true }

tools:
  list_allowed_directories: { effect: read, returns: trusted }

  read_multiple_files:
    effect: read
    args:
      paths: { items: rules.readable, max_items: 100 }

  list_directory_with_sizes:
    effect: read
    args: { path: rules.readable, sortBy: { one_of: [name, size], optional: true } }

  directory_tree:
    effect: read
    args: { path: rules.readable, excludePatterns: rules.globs }

  search_files:
    effect: read
    args: { path: rules.readable, pattern: { type: text }, excludePatterns: rules.globs }

  create_directory:
    effect: repeatable
    args: { path: rules.writable }

  write_file:
    effect: repeatable
    args: { path: rules.writable, content: { type: text } }

  # Repeatable, so that a file can be edited many times in one request.
  edit_file:
    effect: repeatable
    args:
      path: rules.writable
      edits: { items: { fields: { oldText: { type: text }, newText: { type: text } } } }
      dryRun: { type: boolean, optional: true }

  # A move takes a file away, so a person is asked once the agent has read text that others wrote.
  move_file:
    effect: once
    after_untrusted: hold
    args: { source: rules.writable, destination: rules.writable }

groups:
  - tools: [read_file, read_text_file]
    effect: read
    args: { path: rules.readable, head: rules.lines, tail: rules.lines }

  - tools: [read_media_file, list_directory, get_file_info]
    effect: read
    args: { path: rules.readable }
