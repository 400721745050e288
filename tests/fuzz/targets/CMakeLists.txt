streamscope_module(fuzz_targets PCH test_pch
                   PUBLIC streamscope_lab streamscope_support PRIVATE zstd)
