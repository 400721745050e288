// Like libtorch, it is linked to the CUPTI that came with it, and needs a function that older ones lack.
extern "C" void cuptiOnlyInTheNewerCopy();

extern "C" void startFramework()
{
    cuptiOnlyInTheNewerCopy();
}
