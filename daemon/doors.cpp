#include "daemon/doors.h"

#include <sys/eventfd.h>
#include <sys/socket.h>

#include <thread>

namespace tierwise::daemon {
namespace {

std::string name_in(const sockaddr_un& address) {
  return {std::begin(address.sun_path), std::end(address.sun_path)};
}

// Descriptors and memory come back as processes end.
void await_resources() { std::this_thread::sleep_for(std::chrono::milliseconds(10)); }

}  // namespace

Doors::Doors(UniqueFd listener)
    : own_(std::make_shared<UniqueFd>(std::move(listener))),
      interruptions_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  socklen_t size = sizeof address_;
  getsockname(own_->get(), reinterpret_cast<sockaddr*>(&address_), &size);
  aliases_[name_in(address_)] = own_;
}

Doors::Door Doors::open(const sockaddr_un& alias) {
  const bool is_abstract = alias.sun_path[0] == '\0';
  if (!is_abstract) return nullptr;
  const std::scoped_lock lock(mutex_);
  Door::weak_type& entry = aliases_[name_in(alias)];
  if (Door door = entry.lock()) return door;
  Door door =
      std::make_shared<UniqueFd>(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (bind(door->get(), reinterpret_cast<const sockaddr*>(&alias), sizeof alias) != 0 ||
      listen(door->get(), SOMAXCONN) != 0) {
    return nullptr;
  }
  entry = door;
  interrupt();
  return door;
}

std::vector<Doors::Door> Doors::open_doors() {
  const std::scoped_lock lock(mutex_);
  std::vector<Door> doors;
  std::erase_if(aliases_, [&](const auto& entry) {
    Door door = entry.second.lock();
    if (!door) return true;
    doors.push_back(std::move(door));
    return false;
  });
  return doors;
}

UniqueFd Doors::accept(int timeout) try {
  const std::vector<Door> doors = open_doors();
  std::vector<pollfd> news{{.fd = interruptions_.get(), .events = POLLIN}};
  for (const Door& door : doors) news.push_back({.fd = door->get(), .events = POLLIN});
  if (poll(news.data(), news.size(), timeout) < 0) await_resources();

  eventfd_t count = 0;
  eventfd_read(interruptions_.get(), &count);
  for (std::size_t index = 1; index < news.size(); ++index) {
    if (news[index].revents == 0) continue;
    UniqueFd connection(accept4(news[index].fd, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (connection) return connection;
    await_resources();
  }
  return {};
} catch (const std::bad_alloc&) {
  await_resources();
  return {};
}

void Doors::interrupt() { eventfd_write(interruptions_.get(), 1); }

}  // namespace tierwise::daemon
