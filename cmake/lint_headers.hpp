// Precompiled for clang-tidy, which would otherwise spend over half of its time on parsing these again for each unit.
#include <ATen/core/Tensor.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <Eigen/Core>
#include <algorithm>
#include <chrono>
#include <deque>
#include <filesystem>
#include <fstream>
#include <functional>
#include <highfive/highfive.hpp>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <ranges>
#include <set>
#include <thread>
#include <unordered_map>
