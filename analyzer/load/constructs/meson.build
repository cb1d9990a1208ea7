analyzer_sources += files('c_statements.c', 'c_tokens.c', 'constructs.c')
