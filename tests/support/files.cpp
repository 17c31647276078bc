#include "support/files.hpp"

#include <cstdlib>

namespace mechgraph {

namespace fs = std::filesystem;

Path fixture(const std::string& name) {
  return Path(FIXTURES) / name;
}

Scratch::Scratch() {
  std::string pattern = fs::canonical(fs::temp_directory_path()) / "mechgraph-test-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) fail("cannot make {}", pattern);
  path_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Path Scratch::write(const std::string& name, std::string_view content) const {
  Path file = path_ / name;
  make_folder(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

Path Scratch::copy(const Path& from, const std::string& name) const {
  Path to = path_ / name;
  make_folder(to.parent_path());
  fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  return to;
}

std::string refusal(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  ADD_FAILURE() << "the input was not refused";
  return "";
}

std::vector<std::string> files_under(const Path& folder) {
  std::vector<std::string> names;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder, absent)) {
    if (!entry.is_directory()) names.push_back(entry.path().lexically_relative(folder));
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace mechgraph
