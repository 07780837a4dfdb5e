#include "binary/elf_image.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

namespace clrprobe {
namespace {

FileDescriptor own_program() {
  return FileDescriptor(open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
}

std::string own_content() {
  return own_program().read_up_to(1 << 30).value_or("");
}

FileDescriptor file_holding(std::string_view content) {
  FileDescriptor file(memfd_create("image", MFD_CLOEXEC));
  EXPECT_EQ(write(file.get(), content.data(), content.size()), content.size());
  return file;
}

TEST(ElfImage, IsSharedByAFileAndItsCopy) {
  const auto image = ElfImage::of(own_program());
  ASSERT_TRUE(image);
  EXPECT_EQ(ElfImage::of(own_program()), image);
  EXPECT_EQ(ElfImage::of(file_holding(own_content())), image);
}

TEST(ElfImage, IsNotSharedByAForgeryOfItsBuildId) {
  const auto image = ElfImage::of(own_program());
  std::string content = own_content();
  ++content.at(content.find("a text among the constants of this program"));
  const auto forged = ElfImage::of(file_holding(content));
  ASSERT_TRUE(forged);
  EXPECT_EQ(forged->file().build_id(), image->file().build_id());
  EXPECT_NE(forged, image);
}

TEST(ElfImage, GoesWithItsLastUser) {
  const std::weak_ptr image = ElfImage::of(own_program());
  EXPECT_TRUE(image.expired());
}

}  // namespace
}  // namespace clrprobe
