#include "app_support/test_application.h"

#include <gmock/gmock.h>

int main(int count, char** arguments)
{
    testing::InitGoogleMock(&count, arguments);
    if (GTEST_FLAG_GET(list_tests))
        return RUN_ALL_TESTS();
    const streamscope::test::TestApplication application;
    return RUN_ALL_TESTS();
}
