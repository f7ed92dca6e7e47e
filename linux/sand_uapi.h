/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The interface of /dev/sandN. One process at a time may open it; others get
 * EBUSY. The board and the DMA window are zero after every open.
 *
 * pread, pwrite  32-bit registers, with the register's offset as the file
 *                offset. A longer access covers consecutive registers.
 * mmap           The DMA window, shared, from offset 0. A bus address is an
 *                offset into it.
 * poll           POLLIN from an interrupt until STATUS is next accessed or
 *                COMMAND is written. POLLHUP once the device is removed.
 *
 * After a removal, pread and pwrite fail with ENODEV and the mapping stays
 * valid.
 */
#ifndef SAND_UAPI_H
#define SAND_UAPI_H

/* The size of the DMA window. */
#define SAND_WINDOW_BYTES	(4 << 20)

/* The registers from this offset on place the window, and give EPERM. */
#define SAND_USER_REGS_BYTES	0x100

/* The header of PCI configuration space is readable at this file offset. */
#define SAND_CONFIG_OFFSET	0x1000
#define SAND_CONFIG_BYTES	0x40

#endif /* SAND_UAPI_H */
