streamscope_module(fuzz_targets PCH test_pch
                   PUBLIC streamscope_analysis streamscope_capture streamscope_support PRIVATE zstd)
