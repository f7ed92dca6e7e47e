// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Driver for the SAND neural accelerator board.
 *
 * User space builds the commands; see sand_uapi.h. The board treats every DMA
 * address as an offset into a window that only this driver can place, so no
 * descriptor needs checking here, with or without an IOMMU.
 */

#include <linux/dma-mapping.h>
#include <linux/fs.h>
#include <linux/idr.h>
#include <linux/interrupt.h>
#include <linux/io-64-nonatomic-lo-hi.h>
#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/pci.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "sand_uapi.h"

#define SAND_PCI_VENDOR		0x1234
#define SAND_PCI_DEVICE		0x5a4d

#define SAND_REG_ID		0x00
#define SAND_REG_COMMAND	0x20
#define SAND_REG_STATUS		0x24
#define SAND_REG_ERASE		0x38
#define SAND_REG_WINDOW_BASE	0x100
#define SAND_REG_WINDOW_BYTES	0x108

#define SAND_ID_VALUE		0x53414e44

/**
 * struct sand_device - one board
 * @ref: held by the PCI binding and by the open file
 * @misc: the character device
 * @name: its name, "sandN"
 * @index: the N of @name
 * @window: the DMA window's pages, which outlive a removal while mapped
 * @window_dma: their bus address
 * @irq_queue: woken by an interrupt and by a removal
 * @irq_pending: an interrupt arrived that user space has not acknowledged
 * @lock: protects the members below, and serialises register accesses
 * @pdev: the PCI device, or NULL after its removal
 * @regs: BAR 0
 * @is_open: a file has the board
 */
struct sand_device {
	struct kref ref;
	struct miscdevice misc;
	char name[16];
	int index;
	struct page *window;
	dma_addr_t window_dma;
	wait_queue_head_t irq_queue;
	atomic_t irq_pending;
	struct mutex lock; /* see above */
	struct pci_dev *pdev;
	void __iomem *regs;
	bool is_open;
};

static DEFINE_IDA(sand_ida);

static void sand_free(struct kref *ref)
{
	struct sand_device *sand = container_of(ref, struct sand_device, ref);

	if (sand->window)
		__free_pages(sand->window, get_order(SAND_WINDOW_BYTES));
	kfree(sand);
}

static void sand_put(void *data)
{
	struct sand_device *sand = data;

	kref_put(&sand->ref, sand_free);
}

static irqreturn_t sand_handle_irq(int irq, void *data)
{
	struct pci_dev *pdev = data;
	struct sand_device *sand = pci_get_drvdata(pdev);

	if (!pci_dev_msi_enabled(pdev)) {
		/* INTx is shared and level triggered: mask it until acked. */
		bool is_ours = pci_check_and_mask_intx(pdev);

		/* QEMU holds the line high until a register is accessed. */
		readl(sand->regs + SAND_REG_ID);
		if (!is_ours)
			return IRQ_NONE;
	}

	atomic_set(&sand->irq_pending, 1);
	wake_up_interruptible(&sand->irq_queue);
	return IRQ_HANDLED;
}

/* With INTx, a line that is still asserted interrupts again. */
static void sand_ack_irq(struct sand_device *sand)
{
	if (atomic_xchg(&sand->irq_pending, 0) &&
	    !pci_dev_msi_enabled(sand->pdev))
		pci_intx(sand->pdev, 1);
}

/* Aborts any command, and zeroes the board's memories and registers. */
static int sand_erase(struct sand_device *sand)
{
	writel(SAND_ID_VALUE, sand->regs + SAND_REG_ERASE);

	/* The read flushes the posted write, so DMA has stopped after it. */
	return readl(sand->regs + SAND_REG_ID) == SAND_ID_VALUE ? 0 : -ENODEV;
}

static int sand_open(struct inode *inode, struct file *file)
{
	struct sand_device *sand = container_of(file->private_data,
						struct sand_device, misc);
	int err;

	/* misc_deregister() waits for this, so the device is still present. */
	mutex_lock(&sand->lock);
	err = sand->is_open ? -EBUSY : sand_erase(sand);
	if (!err) {
		memset(page_address(sand->window), 0, SAND_WINDOW_BYTES);
		dma_sync_single_for_device(&sand->pdev->dev, sand->window_dma,
					   SAND_WINDOW_BYTES,
					   DMA_BIDIRECTIONAL);
		sand_ack_irq(sand);
		sand->is_open = true;
		kref_get(&sand->ref);
		file->private_data = sand;
	}
	mutex_unlock(&sand->lock);
	return err;
}

static int sand_release(struct inode *inode, struct file *file)
{
	struct sand_device *sand = file->private_data;

	mutex_lock(&sand->lock);
	if (sand->pdev)
		sand_erase(sand);
	sand->is_open = false;
	mutex_unlock(&sand->lock);
	sand_put(sand);
	return 0;
}

static bool sand_range_is_within(loff_t offset, size_t count, loff_t start,
				 size_t size)
{
	return offset >= start && count <= size &&
	       offset - start <= size - count;
}

static bool sand_range_covers(loff_t offset, size_t count, loff_t reg)
{
	return offset <= reg && reg < offset + count;
}

static void sand_read_regs(struct sand_device *sand, loff_t offset,
			   u32 *values, size_t count)
{
	bool has_status = sand_range_covers(offset, count, SAND_REG_STATUS);
	size_t done = 0;

	/* First, so that an interrupt after the read is not lost. */
	if (has_status)
		sand_ack_irq(sand);

	while (done < count) {
		void __iomem *reg = sand->regs + offset + done;

		/* One access keeps the halves of a counter consistent. */
		if (IS_ALIGNED(offset + done, 8) && count - done >= 8) {
			u64 pair = readq(reg);

			values[done / 4] = lower_32_bits(pair);
			values[done / 4 + 1] = upper_32_bits(pair);
			done += 8;
		} else {
			values[done / 4] = readl(reg);
			done += 4;
		}
	}

	if (has_status)
		dma_sync_single_for_cpu(&sand->pdev->dev, sand->window_dma,
					SAND_WINDOW_BYTES, DMA_BIDIRECTIONAL);
}

static ssize_t sand_read(struct file *file, char __user *buf, size_t count,
			 loff_t *ppos)
{
	struct sand_device *sand = file->private_data;
	u32 values[SAND_USER_REGS_BYTES / 4];
	loff_t offset = *ppos;
	bool is_config;
	int err = 0;
	size_t i;

	if (!IS_ALIGNED(offset | count, 4))
		return -EINVAL;
	is_config = sand_range_is_within(offset, count, SAND_CONFIG_OFFSET,
					 SAND_CONFIG_BYTES);
	if (!is_config &&
	    !sand_range_is_within(offset, count, 0, SAND_USER_REGS_BYTES))
		return -EPERM;

	if (mutex_lock_interruptible(&sand->lock))
		return -ERESTARTSYS;
	if (!sand->pdev) {
		err = -ENODEV;
	} else if (is_config) {
		for (i = 0; i < count && !err; i += 4)
			if (pci_read_config_dword(sand->pdev,
						  offset - SAND_CONFIG_OFFSET + i,
						  &values[i / 4]))
				err = -EIO;
	} else {
		sand_read_regs(sand, offset, values, count);
	}
	mutex_unlock(&sand->lock);

	if (err)
		return err;
	if (copy_to_user(buf, values, count))
		return -EFAULT;
	*ppos += count;
	return count;
}

static ssize_t sand_write(struct file *file, const char __user *buf,
			  size_t count, loff_t *ppos)
{
	struct sand_device *sand = file->private_data;
	u32 values[SAND_USER_REGS_BYTES / 4];
	loff_t offset = *ppos;
	bool has_command;
	size_t i;

	if (!IS_ALIGNED(offset | count, 4))
		return -EINVAL;
	if (!sand_range_is_within(offset, count, 0, SAND_USER_REGS_BYTES))
		return -EPERM;
	if (copy_from_user(values, buf, count))
		return -EFAULT;

	if (mutex_lock_interruptible(&sand->lock))
		return -ERESTARTSYS;
	if (!sand->pdev) {
		mutex_unlock(&sand->lock);
		return -ENODEV;
	}

	has_command = sand_range_covers(offset, count, SAND_REG_COMMAND);
	if (has_command)
		dma_sync_single_for_device(&sand->pdev->dev, sand->window_dma,
					   SAND_WINDOW_BYTES,
					   DMA_BIDIRECTIONAL);
	if (has_command || sand_range_covers(offset, count, SAND_REG_STATUS))
		sand_ack_irq(sand);
	for (i = 0; i < count; i += 4)
		writel(values[i / 4], sand->regs + offset + i);
	mutex_unlock(&sand->lock);

	*ppos += count;
	return count;
}

static __poll_t sand_poll(struct file *file, poll_table *wait)
{
	struct sand_device *sand = file->private_data;

	poll_wait(file, &sand->irq_queue, wait);
	if (!READ_ONCE(sand->pdev))
		return EPOLLERR | EPOLLHUP;
	return atomic_read(&sand->irq_pending) ? EPOLLIN | EPOLLRDNORM : 0;
}

/* The mapping holds the file, and so the board and the window's pages. */
static int sand_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct sand_device *sand = file->private_data;

	if (!(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	return vm_iomap_memory(vma, page_to_phys(sand->window),
			       SAND_WINDOW_BYTES);
}

static const struct file_operations sand_fops = {
	.owner		= THIS_MODULE,
	.open		= sand_open,
	.release	= sand_release,
	.llseek		= no_seek_end_llseek,
	.read		= sand_read,
	.write		= sand_write,
	.poll		= sand_poll,
	.mmap		= sand_mmap,
};

static int sand_map_window(struct sand_device *sand)
{
	struct device *dev = &sand->pdev->dev;
	int err;

	err = dma_set_mask(dev, DMA_BIT_MASK(64));
	if (err)
		return err;

	sand->window = alloc_pages(GFP_KERNEL | __GFP_RETRY_MAYFAIL,
				   get_order(SAND_WINDOW_BYTES));
	if (!sand->window)
		return -ENOMEM;

	sand->window_dma = dma_map_page(dev, sand->window, 0,
					SAND_WINDOW_BYTES, DMA_BIDIRECTIONAL);
	if (dma_mapping_error(dev, sand->window_dma))
		return -ENOMEM;

	lo_hi_writeq(sand->window_dma, sand->regs + SAND_REG_WINDOW_BASE);
	writel(SAND_WINDOW_BYTES, sand->regs + SAND_REG_WINDOW_BYTES);
	pci_set_master(sand->pdev);
	return 0;
}

static void sand_unmap_window(struct sand_device *sand, struct pci_dev *pdev)
{
	pci_clear_master(pdev);
	dma_unmap_page(&pdev->dev, sand->window_dma, SAND_WINDOW_BYTES,
		       DMA_BIDIRECTIONAL);
}

static int sand_register(struct sand_device *sand)
{
	int err;

	sand->index = ida_alloc(&sand_ida, GFP_KERNEL);
	if (sand->index < 0)
		return sand->index;

	snprintf(sand->name, sizeof(sand->name), "sand%d", sand->index);
	sand->misc.minor = MISC_DYNAMIC_MINOR;
	sand->misc.name = sand->name;
	sand->misc.fops = &sand_fops;
	sand->misc.parent = &sand->pdev->dev;
	err = misc_register(&sand->misc);
	if (err)
		ida_free(&sand_ida, sand->index);
	return err;
}

static int sand_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct sand_device *sand;
	int err;

	sand = kzalloc(sizeof(*sand), GFP_KERNEL);
	if (!sand)
		return -ENOMEM;
	kref_init(&sand->ref);
	mutex_init(&sand->lock);
	init_waitqueue_head(&sand->irq_queue);
	sand->pdev = pdev;
	pci_set_drvdata(pdev, sand);
	err = devm_add_action_or_reset(&pdev->dev, sand_put, sand);
	if (err)
		return err;

	err = pcim_enable_device(pdev);
	if (err)
		return err;
	sand->regs = devm_ioremap_resource(&pdev->dev, &pdev->resource[0]);
	if (IS_ERR(sand->regs))
		return PTR_ERR(sand->regs);
	err = sand_erase(sand);
	if (err)
		return err;

	err = sand_map_window(sand);
	if (err)
		return err;

	/* pcim_enable_device() makes the vector a managed resource. */
	err = pci_alloc_irq_vectors(pdev, 1, 1, PCI_IRQ_ALL_TYPES);
	if (err < 0)
		goto unmap_window;
	err = request_irq(pci_irq_vector(pdev, 0), sand_handle_irq, IRQF_SHARED,
			  KBUILD_MODNAME, pdev);
	if (err)
		goto unmap_window;
	if (!pci_dev_msi_enabled(pdev))
		pci_intx(pdev, 1);

	err = sand_register(sand);
	if (err)
		goto free_irq;
	return 0;

free_irq:
	free_irq(pci_irq_vector(pdev, 0), pdev);
unmap_window:
	sand_unmap_window(sand, pdev);
	return err;
}

static void sand_remove(struct pci_dev *pdev)
{
	struct sand_device *sand = pci_get_drvdata(pdev);

	misc_deregister(&sand->misc);
	ida_free(&sand_ida, sand->index);

	mutex_lock(&sand->lock);
	sand_erase(sand);
	WRITE_ONCE(sand->pdev, NULL);
	mutex_unlock(&sand->lock);
	wake_up_interruptible(&sand->irq_queue);

	free_irq(pci_irq_vector(pdev, 0), pdev);
	sand_unmap_window(sand, pdev);
}

static const struct pci_device_id sand_ids[] = {
	{ PCI_DEVICE(SAND_PCI_VENDOR, SAND_PCI_DEVICE) },
	{ }
};
MODULE_DEVICE_TABLE(pci, sand_ids);

static struct pci_driver sand_driver = {
	.name		= KBUILD_MODNAME,
	.id_table	= sand_ids,
	.probe		= sand_probe,
	.remove		= sand_remove,
};
module_pci_driver(sand_driver);

MODULE_DESCRIPTION("SAND neural accelerator board");
MODULE_LICENSE("Dual MIT/GPL");
